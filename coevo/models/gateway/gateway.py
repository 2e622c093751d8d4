"""One conversation of a real agent, held through the client as a role's would be."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from coevo.errors import UnavailableError
from coevo.models.client import Client
from coevo.models.gateway import messages, responses
from coevo.models.gateway.protocol import Api, Json, Request
from coevo.models.reply import Cursor, Reply

_APIS: dict[str, Api] = {"/v1/messages": messages, "/v1/responses": responses}
_ENOUGH = Reply(text="[coevo: no replies are left]", model="coevo")
"""Ends the agent's work in its usual way, so that it reports all that it did."""
_NO_PICTURE = "[Not shown: an image that is not a PNG or a JPEG.]"


class Response(NamedTuple):
    status: int
    content_type: str
    body: str


@dataclass
class Gateway:
    """It takes one request at a time. The model and its settings are the role's, whatever is asked for."""

    client: Client
    cursor: Cursor
    max_turns: int
    mask: Callable[[str], str]
    last_seen: str = ""
    """What came of the last reply, if no turn was left to show it in."""
    ran_out: bool = False
    """Of turns, or of room in the model's context window."""
    refusal: str = ""
    """Why the latest request was refused, if it was."""
    error: Exception | None = None
    """What stopped the agent, for its caller to raise."""
    _call_ids: tuple[str, ...] = ()

    def answer(self, line: bytes) -> bytes:
        """For a sandbox's socket: a path and a body, and the response as JSON."""
        path, _, body = line.partition(b" ")
        return json.dumps(self.serve(path.decode(errors="replace"), body)).encode()

    def serve(self, path: str, body: bytes) -> Response | None:
        """None if the agent must be stopped."""
        if self.error:
            return None
        if not (api := _APIS.get(path.partition("?")[0])):
            return _refused(404, f"only {' and '.join(_APIS)} are served")
        try:
            request = api.read(asked := json.loads(body))
            if not request.tools:  # such as for a title. It may come at any time, so it can have no turn.
                raise ValueError("a request that offers no tools is not served")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            self.refusal = self.mask(str(error) if type(error) is ValueError else f"unreadable: {error!r}")[
                :300
            ]
            return _refused(400, self.refusal)
        try:
            whole = self._answer(api, request)
        except Exception as error:  # noqa: BLE001 (this is a server's thread, where it would be lost)
            self.error = error
            return None
        if not asked.get("stream"):
            return Response(200, "application/json", json.dumps(whole))
        stream = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in api.events(whole))
        return Response(200, "text/event-stream", "".join(stream))

    def _answer(self, api: Api, request: Request) -> Json:
        place, self.refusal = self.cursor, ""
        if self.ran_out or request.has_replies != (place.turn > 1) or {*request.results} != {*self._call_ids}:
            raise UnavailableError(
                f"The agent's request does not follow from the reply before it ({place}). The gateway serves "
                "one conversation, and so no subagent and no skill with `context: fork`."
            )
        results = [self.mask(request.results[call_id]) for call_id in self._call_ids]
        pictures = list(request.pictures())
        prompt = self.mask("\n\n".join([*request.texts, *[_NO_PICTURE] * pictures.count(None)]))
        if place.turn > self.max_turns:
            reply, self.last_seen = _ENOUGH, "\n\n".join(filter(None, [*results, prompt]))
        else:
            system, shown = self.mask("\n\n".join(request.system)), list(filter(None, pictures))
            reply = self.client.ask(place, system, prompt, shown, tools=request.tools, results=results)
            reply, self.cursor = _ENOUGH if reply.ending == "context_full" else reply, place.next_turn()
        self.ran_out = reply is _ENOUGH
        # Not the model's own, which some servers repeat, and which an agent may rewrite.
        self._call_ids = tuple(f"call_{place.turn}_{number}" for number in range(len(reply.calls)))
        return api.write(request, reply, str(place.turn), self._call_ids)


def _refused(status: int, why: str) -> Response:
    error = {"type": "invalid_request_error", "message": f"coevo's gateway: {why}"}
    return Response(status, "application/json", json.dumps({"type": "error", "error": error}))
