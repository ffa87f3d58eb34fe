import { after, call, member, site, text, wrap, type Patch } from "#patcher/seam"
import { node, traced } from "../anchors"

const condition = site.find(member("where")).parent().argument(0)

/** Changes no behaviour. It wins back, in opencode's own code, what the other patches cost. */
export const tuning: Patch = {
  name: "tuning",
  seams: [
    {
      why: "SQL statements stay prepared",
      at: node("storage/Database"),
      edit: wrap(call("#stock/statements", "keepPrepared")),
    },
    {
      why: "The query for one session is built once",
      at: traced("SessionStore.list")
        .up("object")
        .get("get")
        // Ours takes its place, so a release in which it does more must not match.
        .where("it only selects and decodes", (get) => {
          const body =
            get.type === "CallExpression" && get.arguments[0]?.type === "FunctionExpression" && get.arguments[0].body
          return body && body.body.length === 2
        }),
      edit: wrap(
        call("#stock/statements", "sessionLookup", {
          db: site.find(member("select")).child("object"),
          table: site.find(member("from")).parent().argument(0),
          eq: condition.callee(),
          decode: site.find("conditional").child("consequent").callee(),
          sql: traced("SessionStore.release").find("template").parent().child("tag"),
        }),
      ),
    },
    {
      why: "A server that is ready collects its garbage",
      at: text("server listening on ").up("call"),
      edit: after(call("#stock/heap", "collect")),
    },
  ],
}
