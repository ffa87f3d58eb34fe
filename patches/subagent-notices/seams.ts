import { after, call, literal, site, type Patch } from "#patcher/seam"

/** The function that makes the ACP agent's register of open sessions. */
const acpSessions = literal("ACP selection event stream failed").up("function").up("function").up("call")

export const subagentNotices: Patch = {
  name: "subagent-notices",
  seams: [
    {
      why: "An editor shows alerts",
      at: acpSessions.uses().up("call"),
      edit: after(
        call("#bridge/acp-alerts", "follow", {
          client: site.argument(0).get("client"),
          connection: site.argument(0).get("connection"),
          sessions: site.up("variable").child("id"),
        }),
        "yield*",
      ),
    },
  ],
}
