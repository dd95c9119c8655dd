"""The requests that each provider turns away with a 400."""

_ANTHROPIC_REFUSES = ("oneOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_ANTHROPIC_REFUSES += ("minLength", "maxLength", "maxItems")


def refusal(call, body):
    """Why the provider would refuse this call, or None."""
    if call.provider == "deepseek":
        kind = body.get("response_format", {}).get("type")
        if kind == "json_schema":
            return "This response_format type is unavailable now"
        if kind == "json_object" and "json" not in (call.system + call.prompt).lower():
            return "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
        return None
    if len(call.marks) > 4:
        return "A maximum of 4 blocks with cache_control may be provided."
    check = _CHECKS.get(call.model.partition("/")[0] if call.provider == "openrouter" else call.provider)
    return next(check(list(_nodes(call.schema))), None) if check and call.schema else None


def _nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *schema.get("$defs", {}).values()]
    for node in inner + ([schema["items"]] if "items" in schema else []):
        yield from _nodes(node)


def _optional(node):
    return [name for name in node.get("properties", ()) if name not in node.get("required", ())]


def _open_objects(nodes):
    for node in nodes:
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            yield "For 'object' type, 'additionalProperties' must be explicitly set to false"


def _anthropic(nodes):
    yield from _open_objects(nodes)
    for node in nodes:
        yield from (
            f"Schema property '{keyword}' is not supported" for keyword in _ANTHROPIC_REFUSES if keyword in node
        )
        if node.get("minItems", 0) > 1:
            yield "'minItems' values other than 0 or 1 are not supported"
    if sum(len(_optional(node)) for node in nodes) > 24:
        yield "Schemas contain too many optional parameters"
    if sum("anyOf" in node or isinstance(node.get("type"), list) for node in nodes) > 16:
        yield "Schemas contain too many parameters with union types"


def _openai(nodes):
    if nodes[0].get("type") != "object" or "anyOf" in nodes[0]:
        yield "Invalid schema: the root must be of type 'object'"
    yield from _open_objects(nodes)
    for node in nodes:
        yield from (f"Invalid schema: 'required' is missing '{name}'" for name in _optional(node))
        if "oneOf" in node:
            yield "Invalid schema: 'oneOf' is not permitted"


def _local(nodes):
    if any(node.get("maxLength", 0) >= 2000 for node in nodes):
        yield "Failed to initialize samplers: failed to parse grammar"


def _gemini(nodes):
    if any("maxItems" in node and "anyOf" in node["items"] for node in nodes):
        yield "Request contains an invalid argument."


_CHECKS = {"google": _gemini, "vertex": _gemini, "anthropic": _anthropic, "openai": _openai, "local": _local}
