import { call, literal, version, wrap, type Patch } from "#patcher/seam"

export const unofficialBuild: Patch = {
  name: "unofficial-build",
  seams: [
    {
      why: "The version says that this is our build",
      at: version.up("declaration").containing(literal("latest")).find(version),
      edit: wrap(call("#stock/version", "label")),
    },
  ],
}
