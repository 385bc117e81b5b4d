"""Saving, changing and deleting memories. The names and sentences are engram's."""

from gateway.mcp.tool import Call, Reply, Tool, text_reply
from memory.drafts import Draft
from memory.editing import delete_observations, update_observation
from memory.saving import save_observation
from memory.sessions.finding import place_of_write
from memory.text.topic_keys import suggest_topic_key
from operations.erasing import erase_observations
from operations.inputs.fields import Id
from operations.inputs.observations import DeleteInput, SaveInput, UpdateInput
from recall.quoting import one_line


class UpdateByIdInput(UpdateInput):
    id = Id(help_text="The memory's id.")


class DeleteByIdInput(DeleteInput):
    id = Id(help_text="The memory's id.")


def _save(call: Call) -> Reply:
    project, session = place_of_write(
        call.actor, call.data.get("session") or call.session_id, call.named_project, call.project
    )
    given = call.data | {"project": project, "session": session, "joins_running_session": True}
    saved = save_observation(call.actor, Draft(**given))
    row = saved.observation
    lines = [f'Memory saved: "{one_line(row.title)}" ({one_line(row.type)})']
    if not row.topic_key:
        lines.append(f"Suggested topic_key: {suggest_topic_key(row.type, row.title, row.content)}")
    lines.append(f"Id: #{row.pk} ({saved.outcome})")
    return text_reply(
        "\n".join(lines),
        saved.warnings,
        id=row.pk,
        sync_id=row.sync_id,
        project=call.actor.projects[row.project_id],
        outcome=saved.outcome,
    )


def _update(call: Call) -> Reply:
    saved = update_observation(call.actor, call.data.pop("id"), session=call.session_id, **call.data)
    row = saved.observation
    return text_reply(
        f'Memory updated: #{row.pk} "{one_line(row.title)}" ({one_line(row.type)}, scope={row.scope})',
        saved.warnings,
        id=row.pk,
        project=call.actor.projects[row.project_id],
        outcome=saved.outcome,
    )


def _delete(call: Call) -> Reply:
    memory_id = call.data["id"]
    if call.data["hard_delete"]:
        erase_observations(call.actor, [memory_id])
        return text_reply(f"Memory #{memory_id} permanently deleted", id=memory_id, project=call.project)
    [row] = delete_observations(call.actor, [memory_id], session=call.session_id)
    return text_reply(f"Memory #{memory_id} soft-deleted", id=memory_id, project=call.actor.projects[row.project_id])


TOOLS = [
    Tool(
        name="mem_save",
        description=(
            "Save something that the next agent should know. Call it as soon as you make a decision, fix a bug, or "
            "learn a convention or a trap that the code does not show; do not wait to be asked. Write what and why, "
            "and name the files. Give a fact that can change a topic_key. Do not save secrets or passing state."
        ),
        input=SaveInput,
        run=_save,
        scope="write",
        unlisted=frozenset({"session", "created_at", "tool_name", "external_id"}),
    ),
    Tool(
        name="mem_update",
        description=(
            "Correct a memory that is wrong or out of date. Only the fields given change, and the earlier text stays "
            "in its history. Agents that read the old text are told."
        ),
        input=UpdateByIdInput,
        run=_update,
        scope="write",
    ),
    Tool(
        name="mem_delete",
        description="Retract a memory that should not be recalled any more. To correct one, use mem_update.",
        input=DeleteByIdInput,
        run=_delete,
        scope="write",
        is_destructive=True,
    ),
]
