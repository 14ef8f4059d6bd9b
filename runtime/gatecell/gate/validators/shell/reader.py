"""Reads a command line into its programs, assignments and files, and writes it out again.

Only the syntax that is named here is understood. The parser can skip text or miss a construct
without reporting an error, so the text between its nodes is checked too.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from gatecell.gate.validators.objection import Objection
from gatecell.gate.validators.shell import words
from gatecell.gate.validators.shell.words import Piece, Word, unsupported

MAX_NESTING = 32
MAX_NODES = 1000
MAX_SIGNS = 500

_BASH = Parser(Language(tree_sitter_bash.language()))
_SEQUENCES = ("program", "subshell", "compound_statement", "list", "pipeline", "negated_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_OPERATORS = ("&&", "||", "|", "|&", "!")
_OPENINGS = {"(": "( ", "{": "{ ", "$(": "$( ", "`": "$( ", "<(": "<( ", ">(": ">( "}
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
_BETWEEN_WORDS = re.compile(rb"(?:\\\n)*[ \t](?:[ \t]|\\\n)*")
_VARIABLE = re.compile(r"\$(?:([A-Za-z]\w*|\?)|\{([A-Za-z]\w*|\?)\})", re.ASCII)
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_REDIRECT = re.compile(r"\d?(?:<|>|>>|>\||>&|<&)|&>>?")


class Script:
    def __init__(self, text: str) -> None:
        self._data = text.encode()
        self._depth = 0
        self.commands: list[list[Word]] = []
        self.variables: list[str] = []
        """Those that are set for a program."""
        self.files: list[Word] = []
        """Those that are redirected to or from."""
        # The parser's recovery from an error takes quadratic time in the number of these.
        if sum(map(text.count, "|()[]<>")) > MAX_SIGNS:
            raise Objection(f"has more than the limit of {MAX_SIGNS} pipes and brackets")
        root = _BASH.parse(self._data).root_node
        if root.has_error:
            raise Objection("is not a valid shell command", hint="Close every quote and bracket.")
        if root.descendant_count > MAX_NODES:
            raise Objection(f"has more than the limit of {MAX_NODES:,} parts")
        self._skipped(0, root.start_byte, _BLANK)
        self._skipped(root.end_byte, len(self._data), _BLANK)
        self.source = self._sequence(root)

    def _text(self, node: Node) -> str:
        return self._data[node.start_byte : node.end_byte].decode(errors="replace")

    def _skipped(self, start: int, end: int, allowed: re.Pattern[bytes]) -> bytes:
        if not allowed.fullmatch(self._data, start, end):
            raise unsupported(self._data[max(start - 10, 0) : end + 10].decode(errors="replace"))
        return self._data[start:end]

    def _statement(self, node: Node) -> str:
        # To the shell, a brace opens a group only as a word of its own.
        if node.type == "compound_statement" and not re.match(r"\{\s+[^\s}]", self._text(node)):
            raise unsupported(self._text(node))
        if node.type in _SEQUENCES:
            return self._sequence(node)
        if node.type == "command":
            return self._command(node)
        if node.type == "redirected_statement" and node.child_by_field_name("body"):
            body, *redirects = self._spaced(node)
            return " ".join([self._statement(body), *map(self._redirect, redirects)])
        raise unsupported(self._text(node))

    def _sequence(self, node: Node) -> str:
        children = node.children
        # `a && b && c` nests to the left, though nothing in it is nested for the shell.
        while children and children[0].type == node.type == "list":
            children[:1] = children[0].children
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Objection(f"is nested deeper than the limit of {MAX_NESTING} levels")
        source, at, open_ended = "", node.start_byte, False
        for index, child in enumerate(children):
            gap = self._skipped(at, child.start_byte, _BLANK).replace(b"\\\n", b"")
            at, kind = child.end_byte, child.type
            if kind == "comment" and (gap or not open_ended):
                continue
            if kind in _OPENINGS and index == 0:
                source += _OPENINGS[kind]
            elif kind in (")", "`", "}"):
                closing = ("; }" if open_ended else " }") if kind == "}" else " )"
                source = source.rstrip() + closing
            elif kind in (";", "&", *_OPERATORS):
                source += f"{' ' * (open_ended and kind != ';')}{kind} "
                open_ended = False
            elif open_ended and b"\n" not in gap:
                raise unsupported(self._text(child))
            else:
                source += "; " * open_ended + self._statement(child)
                open_ended = True
        self._skipped(at, node.end_byte, _BLANK)
        self._depth -= 1
        return source.rstrip()

    def _spaced(self, node: Node) -> list[Node]:
        """The children of `node`, which must be apart and on one line."""
        children = node.children
        for before, child in pairwise(children):
            touching = before.end_byte == child.start_byte and self._data[child.start_byte] in b"<>"
            # A number that touches a redirection is a descriptor, though the parser can miss that.
            if not touching or "".join(self._text(before).split()[-1:]).isdigit():
                self._skipped(before.end_byte, child.start_byte, _BETWEEN_WORDS)
        return children

    def _command(self, node: Node) -> str:
        command: list[Word] = []
        sources = []
        for child in self._spaced(node):
            if child.type == "file_redirect":
                sources.append(self._redirect(child))
            elif child.type == "variable_assignment" and not command:
                sources.append(self._assignment(child))
            else:
                command.append(
                    self._word(child.children if child.type == "command_name" else [child])
                )
                sources.append(command[-1].source)
        if not command:
            raise unsupported(self._text(node))
        self.commands.append(command)
        return " ".join(sources)

    def _assignment(self, node: Node) -> str:
        name, sign, *rest = node.children
        value = self._word(rest)
        apart = rest and rest[0].start_byte != sign.end_byte
        if name.type != "variable_name" or sign.type != "=" or apart or not value.known:
            raise unsupported(self._text(node))
        self.variables.append(self._text(name))
        return f"{self._text(name)}={value.source}"

    def _redirect(self, node: Node) -> str:
        targets = node.children_by_field_name("destination")
        if node.type != "file_redirect" or len(targets) != 1:
            raise unsupported(self._text(node))
        before = self._data[node.start_byte : targets[0].start_byte]
        operator = before.decode(errors="replace").rstrip(" \t")
        target = self._word(targets)
        copies = operator.endswith("&")
        if not _REDIRECT.fullmatch(operator) or (copies and target.source not in ("0", "1", "2")):
            raise unsupported(self._text(node))
        if copies:
            return operator + target.source
        self.files.append(target)
        # To a POSIX shell, `&>` ends the command and starts another.
        if operator[0] == "&":
            return f"{operator[1:]} {target.source} 2>&1"
        return f"{operator} {target.source}"

    def _word(self, nodes: list[Node]) -> Word:
        if len(nodes) == 1 and _PLAIN_WORD.fullmatch(text := self._text(nodes[0])):
            return Word(text, text, known=True)
        parts = [p for n in nodes for p in (n.children if n.type == "concatenation" else [n])]
        pieces: list[Piece] = []
        bare = outline = ""
        for before, part in zip([None, *parts], parts, strict=False):
            if before and before.end_byte != part.start_byte:
                raise unsupported(self._text(part))
            if part.type in ("word", "number", "==", "=~") and not part.children:
                bare += self._text(part)
                outline += self._text(part)
                continue
            if bare:
                pieces += words.unquoted(bare, first=not pieces)
            pieces += self._quoted_or_expanded(part)
            bare, outline = "", outline + "'"
        if bare:
            pieces += words.unquoted(bare, first=not pieces)
        braced = outline.partition("{")[2].rpartition("}")[0]
        if "," in braced or ".." in braced:
            raise unsupported(outline)
        return words.joined(pieces)

    def _quoted_or_expanded(self, node: Node) -> Iterator[Piece]:
        text = self._text(node)
        if node.type == "raw_string" and text[0] == "'" and "'" not in text[1:-1]:
            yield Piece(text[1:-1])
        elif node.type == "string" and text[0] == '"':
            at = node.start_byte + 1
            for child in node.named_children:
                if child.type != "string_content":
                    # The parser counts the blanks before an expansion as part of it.
                    source = self._data[child.start_byte : child.end_byte]
                    start = child.end_byte - len(source.lstrip())
                    yield words.double_quoted(self._data[at:start].decode())
                    yield Piece(f'"{self._expansion(child)}"', known=False)
                    at = child.end_byte
            yield words.double_quoted(self._data[at : node.end_byte - 1].decode())
        elif text[:1].isspace():
            raise unsupported(text)
        else:
            yield Piece(self._expansion(node), known=False, splits=True)

    def _expansion(self, node: Node) -> str:
        text = self._text(node).lstrip()
        if node.type in ("simple_expansion", "expansion") and (found := _VARIABLE.fullmatch(text)):
            return f"${{{found[1] or found[2]}}}"
        # Backslashes mean something else between backquotes, and `$((` starts arithmetic.
        unclear = text.startswith("$((") or (text[0] == "`" and re.search(r"[\\`#]", text[1:-1]))
        if node.type not in _SUBSTITUTIONS or unclear:
            raise unsupported(text)
        return self._sequence(node)
