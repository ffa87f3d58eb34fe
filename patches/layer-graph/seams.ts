import { call, literal, text, wrap, type Patch } from "#patcher/seam"

export const layerGraph: Patch = {
  name: "layer-graph",
  seams: [
    {
      why: "Our services join opencode's layer graph, and some wrap its own",
      at: text("Cycle detected in layer graph").up("function").up("function"),
      edit: wrap(
        call("#bridge/amendments", "graph", {
          makeNode: literal("A layer node requires an Effect Layer").up("function"),
        }),
      ),
    },
  ],
}
