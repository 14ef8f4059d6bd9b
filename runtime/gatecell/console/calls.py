"""One call: its arguments, output, pictures, files and requests."""

from starlette.responses import Response

from gatecell import pictures
from gatecell.calls.views import call
from gatecell.console.visit import Visit, whole_number
from gatecell.errors import NotFound
from gatecell.v1.files_pb2 import Artifact


async def story(visit: Visit) -> Response:
    told = await call.story(visit.service.parts, visit.who, visit.request.path_params["call"])
    drawn = [(n, made) for n, made in enumerate(told.result.files.artifacts) if _is_picture(made)]
    return await visit.page("call", story=told, pictures=drawn)


async def picture(visit: Visit) -> Response:
    """The only way by which a tool's bytes reach a browser, other than as text in a page."""
    asked = visit.request.path_params
    number = whole_number(asked["number"])
    content = await call.artifact(visit.service.parts, visit.who, asked["call"], number)
    if not (kind := pictures.media_type(content)):
        raise NotFound("This file is not a PNG, JPEG, GIF or WebP picture, so it is not shown.")
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"
    return Response(content, media_type=kind, headers={"Content-Security-Policy": policy})


def _is_picture(made: Artifact) -> bool:
    if made.HasField("content"):
        return bool(pictures.media_type(made.content))
    return made.media_type in pictures.MEDIA_TYPES and made.size <= call.LARGEST_PICTURE
