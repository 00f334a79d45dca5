"""What stands between a request and the routes: the token, and errors turned into replies."""

import logging
from hmac import compare_digest

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from shadowcat.errors import InputError, ShadowcatError
from shadowcat.service.refusals import ConflictError, NotFoundError

PUBLIC = {"/health", "/docs", "/openapi.json"}
LONGEST_DETAIL = 1000

log = logging.getLogger("uvicorn.error")


class RequireToken:
    """A middleware rather than a dependency, so that a stranger's body is never read."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(scope):
            await self.app(scope, receive, send)
        else:
            reply = _refusal(401, "send the service's token as a bearer token")
            reply.headers["WWW-Authenticate"] = "Bearer"
            await reply(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"].removeprefix(scope.get("root_path", "")) in PUBLIC:
            return True
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and compare_digest(token.encode("latin-1"), self._token)


def answer_errors(app: FastAPI) -> None:
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(InputError)(_refused)
    app.exception_handler(ShadowcatError)(_unavailable)


async def _malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    if request.method == "POST" and "json" not in request.headers.get("content-type", ""):
        return _refusal(422, "send a JSON body, with the header Content-Type: application/json")
    faults = (f"{'.'.join(map(str, f['loc'][1:])) or 'body'}: {f['msg']}" for f in error.errors())
    return _refusal(422, "\n".join(faults))


async def _refused(_: Request, error: InputError) -> JSONResponse:
    return _refusal({NotFoundError: 404, ConflictError: 409}.get(type(error), 422), str(error))


async def _unavailable(_: Request, error: ShadowcatError) -> JSONResponse:
    log.error("%s", error)
    reply = _refusal(503, "the database or the solver failed; send the same request again")
    reply.headers["Retry-After"] = "1"
    return reply


def _refusal(status: int, detail: str) -> JSONResponse:
    # JSON can carry half of a surrogate pair, which UTF-8 cannot.
    return JSONResponse(
        {"detail": detail[:LONGEST_DETAIL].encode(errors="replace").decode()}, status
    )
