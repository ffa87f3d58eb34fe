import { call, literal, wrap, type Patch } from "#patcher/seam"

export const miniTurn: Patch = {
  name: "mini-turn",
  seams: [
    {
      why: "`mini` follows its session through a client to which a held run is over",
      at: literal("recv.wait.retry").up("function").up("function"),
      edit: wrap(call("#bridge/mini-turn", "transport")),
    },
  ],
}
