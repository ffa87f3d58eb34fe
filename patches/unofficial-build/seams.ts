import { call, literal, property, site, version, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const migrate = literal("database migration started").up("function").up("function")
const migrations = migrate.uses().parent().argument(1).definition()
const newest = migrations.element(-1).definition().get("id")

export const unofficialBuild: Patch = {
  name: "unofficial-build",
  seams: [
    {
      why: "The version says that this is our build",
      at: version.up("declaration").containing(literal("latest")).find(version),
      edit: wrap(call("#bridge/stock/version", "label")),
    },
    {
      why: "A client warns when the background service is another build",
      at: traced("cli.server-connection.resolve"),
      edit: wrap(
        call("#bridge/stock/service", "warnOfOtherBuild", {
          options: site.find(property("checkVersion")).up("call").callee(),
        }),
      ),
    },
    {
      why: "A store that a newer opencode has migrated is refused",
      at: migrate,
      edit: wrap(call("#bridge/stock/store", "refuseNewer", { newest })),
    },
    {
      why: "A client says why that store is refused",
      at: traced("cli.server-connection.resolve"),
      edit: wrap(call("#bridge/stock/store", "explainNewer", { newest })),
    },
    {
      why: "The updater neither looks for nor installs an official release",
      at: literal("cli.updater.check").up("function").find("object").having("run", "check", "apply", "upgrade"),
      edit: wrap(call("#bridge/stock/updates", "updater")),
    },
    {
      why: "`upgrade` says how to update this build",
      at: traced("cli.upgrade"),
      edit: wrap(call("#bridge/stock/updates", "upgrade")),
    },
    {
      why: "`uninstall` leaves the official install alone",
      at: traced("cli.uninstall"),
      edit: wrap(call("#bridge/stock/updates", "uninstall")),
    },
  ],
}
