import { after, before, call, literal, member, site, wrap, type Patch } from "#patcher/seam"

const bridge = "#bridge/mini-turn"

/** mini's request that is answered when the session's run ends. */
const wait = literal("recv.wait.retry").up("function").find(member("wait")).up("call")
const input = wait.argument(0).get("sessionID").child("object")

/** The function that takes each event, and what it calls at the end of a run. */
const received = literal("recv.event").up("call")
const receive = received.up("function")
const showIdle = receive.find(literal("session.execution.succeeded")).up("if").find(literal("")).up("call").callee()

export const miniTurn: Patch = {
  name: "mini-turn",
  seams: [
    {
      why: "`mini` runs what was typed next when the turn ends, and not only when a held run does",
      at: wait.callee(),
      edit: wrap(call(bridge, "wait", { input, client: site.child("object").child("object").child("object") })),
    },
    {
      why: "`mini` finishes drawing a turn that a result or a compaction began, when the run is held again",
      at: received,
      edit: before(
        call(bridge, "observe", { input, showIdle, attempt: receive.parameter(0), event: site.argument(1) }),
      ),
    },
    {
      why: "`mini` finishes drawing a held session that it has opened, or drawn again after a resize",
      at: literal("assistant responding").up("conditional"),
      edit: after(
        call(bridge, "loaded", {
          input,
          showIdle,
          attempt: site.up("function").parameter(0),
          state: site.child("test").child("object"),
        }),
      ),
    },
  ],
}
