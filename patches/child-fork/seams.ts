import { call, literal, member, property, site, spread, type Patch } from "#patcher/seam"

export const childFork: Patch = {
  name: "child-fork",
  seams: [
    {
      why: "The endpoint that forks takes `parentID`, and so does the call of a Promise plugin",
      at: literal("/api/session/:sessionID/fork").up("call").find(property("before")).up("object"),
      edit: spread(
        call("#bridge/child-fork", "field", { SessionID: site.up("object").get("params").get("sessionID") }),
      ),
    },
    {
      why: "Its handler passes that on",
      at: member("before").up("object").having("sessionID", "before").containing(member("payload")),
      edit: spread(call("#bridge/child-fork", "parent", { request: site.up("function").parameter(0) })),
    },
  ],
}
