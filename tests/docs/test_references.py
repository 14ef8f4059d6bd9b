"""What the pages point to exists, and what the product has is on a page."""

import re

import pytest

from gatecell.cli.commands import COMMANDS
from gatecell.config.root import Config
from tests.docs import markdown, words
from tests.docs.markdown import MANUAL, ROOT

_EXAMPLES = sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("examples/*/README.md"))
_IN_THE_REPOSITORY = re.compile(r"(tests|runtime|scripts|deploy|images|seccomp|protos)/[\w./-]*")
each_page = pytest.mark.parametrize("page", [*MANUAL, "CHANGELOG.md", *_EXAMPLES])


@each_page
def test_links_lead_to_files_and_headings(page):
    for link in markdown.links(page):
        if "://" in link:
            continue
        file, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / file).resolve() if file else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in markdown.anchors(str(target)), link


@each_page
def test_the_files_commands_and_targets_that_are_named_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for span in markdown.spans(page):
        if path := _IN_THE_REPOSITORY.match(span):
            assert (ROOT / path[0]).exists(), span
        elif span.startswith("gatecell "):
            words.require_known(span)
        elif make := re.match(r"make ([a-z -]+?)(?: ARGS|$)", span):
            assert set(make[1].split()) <= set(targets), span


def test_the_readme_links_every_page():
    assert set(MANUAL) - {"README.md"} <= set(markdown.links("README.md"))


def test_every_command_config_section_and_service_is_on_its_page():
    def named(page):
        return {word for span in markdown.spans(page) for word in re.findall(r"\w+", span)}

    protos = "".join(file.read_text() for file in ROOT.glob("protos/gatecell/v1/*.proto"))
    assert set(COMMANDS) <= named("docs/cli.md")
    assert set(Config.model_fields) <= named("docs/configuration.md")
    assert set(re.findall(r"^\s*(?:service|rpc) (\w+)", protos, re.MULTILINE)) <= named(
        "docs/api.md"
    )


@pytest.mark.parametrize(
    "script",
    ["gatecell keys create agent", "gatecell key list", "ssh host -- gatecell verify --all"],
)
def test_wrong_words_are_found_in_a_block_that_is_not_run(script):
    with pytest.raises(Exception, match=r"Missing|has no|No such option"):
        words.parse_each(script)
