"""Logs as each agent writes them, of one story: a request, some commands, and a last word."""

import json
from pathlib import Path

TIME = "2026-03-02T09:30:00.000Z"
REQUEST = "Start the report server."
COMMANDS = (("curl localhost:8080", "connection refused", 7), ("curl localhost:9090", "ready", 0))
"""Each with what it printed, and its exit status."""
LAST_WORD = "It listens on 9090."


def write(path, records):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def claude_turn(kind, content, session="s1", **more):
    message = {"role": kind, "content": content}
    return {"type": kind, "sessionId": session, "timestamp": TIME, "message": message, **more}


def claude_call(tool, arguments, output="", failed=False, session="s1"):
    result = {"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": failed}
    return [
        claude_turn(
            "assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": arguments}], session
        ),
        claude_turn("user", [result], session),
    ]


def claude_code(session="s1", request=REQUEST, commands=COMMANDS, skill=None):
    records = [{"type": "file-history-snapshot"}, claude_turn("user", request, session)]
    if skill:
        records += claude_call("Skill", {"skill": skill}, f"Launching skill: {skill}", session=session)
    for command, output, status in commands:
        records += claude_call("Bash", {"command": command}, output, bool(status), session)
    return [*records, claude_turn("assistant", [{"type": "text", "text": LAST_WORD}], session)]


def codex_item(kind, **payload):
    return {"timestamp": TIME, "type": "response_item", "payload": {"type": kind, **payload}}


def codex_message(role, text):
    return codex_item("message", role=role, content=[{"type": "input_text", "text": text}])


def codex(session="s1", request=REQUEST, commands=COMMANDS, skill=None):
    records = [
        {"timestamp": TIME, "type": "session_meta", "payload": {"id": session, "timestamp": TIME}},
        codex_message("developer", "Take care."),
        codex_message("user", "# AGENTS.md instructions for /app\n\nSee skills/unused/SKILL.md"),
        codex_message("user", "<environment_context>\n<cwd>/app</cwd>\n</environment_context>"),
        codex_message("user", request),
        {"timestamp": TIME, "type": "event_msg", "payload": {"type": "user_message", "message": request}},
    ]
    if skill:
        records.append(codex_message("user", f"<skill>\n<name>{skill}</name>\nDo it so.\n</skill>"))
    for number, (command, output, status) in enumerate(commands):
        arguments = json.dumps({"command": ["bash", "-lc", command]})
        result = json.dumps({"output": output, "metadata": {"exit_code": status}})
        records.append(codex_item("function_call", name="shell", arguments=arguments, call_id=str(number)))
        records.append(codex_item("function_call_output", call_id=str(number), output=result))
    return [*records, codex_message("assistant", LAST_WORD)]


def codex_ran(name, command, output, status, folder="file:///app"):
    item = {
        "type": "CommandExecution",
        "id": name,
        "command": ["/bin/bash", "-lc", command],
        "cwd": folder,
        "status": "failed" if status else "completed",
        "aggregated_output": output,
        "exit_code": status,
    }
    return {"timestamp": TIME, "type": "event_msg", "payload": {"type": "item_completed", "item": item}}


def codex_script(name, code, *events, ending="completed"):
    output = [{"type": "input_text", "text": f"Script {ending}\nWall time 0.1 seconds\nOutput:\n"}]
    return [
        codex_item("custom_tool_call", name="exec", input=code, call_id=name),
        {"timestamp": TIME, "type": "token_usage_record", "payload": {}},
        *events,
        codex_item("custom_tool_call_output", call_id=name, output=output),
    ]


def codex_scripted(session="s1", request=REQUEST, commands=COMMANDS, skill=None):
    """As Codex 0.173 writes it, with each command inside a script."""
    *records, last = codex(session, request, commands=())
    records.insert(1, codex_item("additional_tools", tools=[]))
    loads = [(f"cat .agents/skills/{skill}/SKILL.md", "Do it so.", 0)] if skill else []
    for number, (command, *came) in enumerate([*loads, *commands]):
        code = f"await tools.exec_command({json.dumps({'cmd': command})});"
        records += codex_script(f"call-{number}", code, codex_ran(f"exec-{number}", command, *came))
    return [*records, last]


def codex_printed(session="s1", commands=COMMANDS):
    items = [
        {"type": "command_execution", "command": command, "aggregated_output": output, "exit_code": status}
        for command, output, status in commands
    ]
    items.append({"type": "agent_message", "text": LAST_WORD})
    completed = ({"type": "item.completed", "item": {"id": str(n), **item}} for n, item in enumerate(items))
    return [{"type": "thread.started", "thread_id": session}, {"type": "turn.started"}, *completed]


def gemini_message(name, kind, content="", calls=(), time=TIME):
    calls = [
        {
            "name": tool,
            "args": arguments,
            "status": "error" if status else "success",
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }
        for tool, arguments, output, status in calls
    ]
    return {"id": name, "timestamp": time, "type": kind, "content": content, "toolCalls": calls}


def gemini_cli(session="s1", request=REQUEST, commands=COMMANDS, skill=None):
    calls = [("activate_skill", {"name": skill}, "Do it so.", 0)] if skill else []
    calls += [("run_shell_command", {"command": command}, *came) for command, *came in commands]
    return [
        {"sessionId": session, "projectHash": "abc", "startTime": TIME},
        gemini_message("m1", "user", [{"text": request}]),
        gemini_message("m2", "gemini"),
        gemini_message("m2", "gemini", calls=calls),
        {"$set": {"lastUpdated": TIME}},
        gemini_message("m3", "gemini", LAST_WORD),
    ]


def atif(session="s1", request=REQUEST, commands=COMMANDS, skill=None):
    calls = [("Read", {"file_path": f"/app/.claude/skills/{skill}/SKILL.md"}, "Do it so.")] if skill else []
    calls += [("bash", {"command": run}, f"Exit code {n}\n{output}") for run, output, n in commands]
    steps = [{"source": "system", "message": "Take care."}, {"source": "user", "message": request}]
    steps += [
        {
            "source": "agent",
            "message": "",
            "tool_calls": [{"tool_call_id": "t", "function_name": tool, "arguments": arguments}],
            "observation": {"results": [{"source_call_id": "t", "content": output}]},
        }
        for tool, arguments, output in calls
    ]
    steps.append({"source": "agent", "message": LAST_WORD})
    steps = [{"step_id": n, "timestamp": TIME, **step} for n, step in enumerate(steps, start=1)]
    agent = {"name": "terminus", "version": "2"}
    return [{"schema_version": "ATIF-v1.8", "session_id": session, "agent": agent, "steps": steps}]


FORMATS = (claude_code, codex, gemini_cli, atif, codex_scripted)


def harbor_trial(folder, reward, logs):
    for name, records in logs.items():
        write(Path(folder, "agent", name), records)
    verdict = None if reward is None else {"rewards": {"reward": reward}}
    write(Path(folder, "result.json"), [{"verifier_result": verdict, "started_at": "2026-03-01T08:00:00"}])
    return Path(folder)
