"""Each provider's wire format: how its requests read, and how its replies and errors are written."""

import json
from itertools import accumulate

from tests.loopback.calls import Call


def _call(provider, model, system, user, schema):
    """`system` and `user` are lists of text blocks."""
    blocks = system + user
    ends = accumulate(len(block["text"]) for block in blocks)
    marks = [
        end
        for end, block in zip(ends, blocks, strict=True)
        if "cache_control" in block or "prompt_cache_breakpoint" in block
    ]
    return Call(provider, model, *("".join(block["text"] for block in part) for part in (system, user)), schema, marks)


def _blocks(content):
    return [{"text": content}] if isinstance(content, str) else content or []


def _said_by(messages, *roles):
    return [block for message in messages if message["role"] in roles for block in _blocks(message["content"])]


class Chat:
    """Chat completions, as DeepSeek, OpenRouter and local servers speak it."""

    def read(self, provider, body, model=None):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        system, user = _said_by(body["messages"], "system", "developer"), _said_by(body["messages"], "user")
        call = _call(provider, body["model"], system, user, schema)
        if "JSON Schema:\n" in call.system:
            call.schema = json.loads(call.system.rpartition("JSON Schema:\n")[2])
        return call

    def reply(self, call, canned, usage):
        message = {"role": "assistant", "content": canned.text}
        if canned.thinking:
            message["reasoning" if call.provider == "openrouter" else "reasoning_content"] = canned.thinking
        finish = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}[canned.finish]
        finish = canned.raw_finish or finish
        choice = {"index": 0, "message": message, "finish_reason": finish}
        body = {"id": "chat-1", "object": "chat.completion", "created": 1, "model": canned.model, "choices": [choice]}
        if call.provider == "openrouter":
            body["provider"], choice["native_finish_reason"] = "Loopback", finish
        if usage:
            body["usage"] = {
                "prompt_tokens": usage.input,
                "completion_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
                "prompt_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.written},
            }
            if canned.cost:
                body["usage"]["cost"] = canned.cost
            if call.provider == "deepseek":
                body["usage"]["prompt_cache_hit_tokens"] = usage.cached
                body["usage"]["prompt_cache_miss_tokens"] = usage.input - usage.cached
        return body

    def error(self, status, message):
        return status, {"error": {"code": status, "message": message, "type": "error"}}

    def quota(self):
        return self.error(402, "Insufficient credit")

    def overflow(self):
        return self.error(400, "This model's maximum context length is 8192 tokens.")


class OpenAI(Chat):
    """The Responses API."""

    def read(self, provider, body, model=None):
        system = _blocks(body.get("instructions")) + _said_by(body["input"], "system", "developer")
        schema = body.get("text", {}).get("format", {}).get("schema")
        call = _call(provider, body["model"], system, _said_by(body["input"], "user"), schema)
        if body.get("prompt_cache_options", {}).get("mode") != "explicit":
            call.marks.append(len(call.system) + len(call.prompt))
        return call

    def reply(self, call, canned, usage):
        said = {"type": "output_text", "text": canned.text, "annotations": []}
        if canned.finish == "refused":
            said = {"type": "refusal", "refusal": canned.text}
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [said]}]
        if canned.thinking:
            summary = [{"type": "summary_text", "text": canned.thinking}]
            output.insert(0, {"type": "reasoning", "id": "rs_1", "summary": summary})
        body = {"id": "resp_1", "object": "response", "created_at": 1, "model": canned.model, "output": output}
        body |= {"status": "completed", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        if canned.finish == "cut_off":
            body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        if usage:
            body["usage"] = {
                "input_tokens": usage.input,
                "output_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
                "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": usage.written},
                "output_tokens_details": {"reasoning_tokens": 0},
            }
        return body

    def error(self, status, message, code=None):
        code = code or {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}.get(status)
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return status, {"error": {"code": code, "message": message, "type": kind, "param": None}}

    def quota(self):
        return self.error(429, "You exceeded your current quota.", "insufficient_quota")


class Anthropic:
    def read(self, provider, body, model=None):
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        return _call(provider, body["model"], _blocks(body.get("system")), _said_by(body["messages"], "user"), schema)

    def reply(self, call, canned, usage):
        content = [{"type": "thinking", "thinking": canned.thinking, "signature": "s"}] if canned.thinking else []
        content += [{"type": "text", "text": canned.text}] if canned.text else []
        stop = {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}[canned.finish]
        body = {"id": "msg_1", "type": "message", "role": "assistant", "model": canned.model, "content": content}
        body |= {
            "stop_reason": canned.raw_finish or stop,
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        if usage:
            body["usage"] = {
                "input_tokens": usage.input - usage.cached - usage.written,
                "output_tokens": usage.output,
                "cache_read_input_tokens": usage.cached,
                "cache_creation_input_tokens": usage.written,
            }
        return body

    def error(self, status, message):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        return status, {"type": "error", "error": {"type": f"{kinds.get(status, 'api')}_error", "message": message}}

    def quota(self):
        return self.error(400, "You have reached your specified API usage limits.")

    def overflow(self):
        return self.error(400, "prompt is too long: 9000 tokens > 8192 maximum")


class Gemini:
    """generateContent, on AI Studio and on Vertex."""

    def read(self, provider, body, model=None):
        system = body.get("systemInstruction", {}).get("parts", [])
        user = [part for content in body["contents"] for part in content["parts"]]
        return _call(provider, model, system, user, body.get("generationConfig", {}).get("responseJsonSchema"))

    def reply(self, call, canned, usage):
        parts = [{"text": canned.thinking, "thought": True}] if canned.thinking else []
        parts += [{"text": canned.text}] if canned.text else []
        candidate = {"finishReason": {"complete": "STOP", "cut_off": "MAX_TOKENS", "refused": "SAFETY"}[canned.finish]}
        candidate["finishReason"] = canned.raw_finish or candidate["finishReason"]
        if parts:
            candidate["content"] = {"role": "model", "parts": parts}
        body = {"candidates": [candidate], "modelVersion": canned.model, "responseId": "r1"}
        if canned.finish == "refused" and not parts:
            body |= {"candidates": [], "promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        if usage:
            body["usageMetadata"] = {
                "promptTokenCount": usage.input,
                "candidatesTokenCount": usage.output,
                "cachedContentTokenCount": usage.cached,
                "totalTokenCount": usage.input + usage.output,
            }
        return body

    def error(self, status, message, details=()):
        names = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        name = names.get(status, "INTERNAL")
        return status, {"error": {"code": status, "message": message, "status": name, "details": list(details)}}

    def quota(self):
        return self.error(429, "Quota exceeded.", [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}])

    def overflow(self):
        return self.error(400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192).")


WIRES = {"anthropic": Anthropic(), "openai": OpenAI(), "google": Gemini(), "vertex": Gemini()}
WIRES |= dict.fromkeys(("deepseek", "openrouter", "local"), Chat())
