import { call, literal, member, site, text, version, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const migrate = literal("database migration started").up("function").up("function")
const migrations = migrate.uses().parent().argument(1).definition()
const newest = migrations.element(-1).definition().get("id")

/** Where the release says which it is. */
const identity = version.up("declaration").containing(literal("latest"))

const continueHint = wrap(call("#bridge/stock/command", "continueHint"))

export const unofficialBuild: Patch = {
  name: "unofficial-build",
  seams: [
    {
      why: "Beside a newer opencode, this build has a store and a background service of its own",
      at: identity.find(literal("latest")),
      edit: wrap(call("#bridge/stock/store", "channel", { newest })),
    },
    {
      why: "That service has a version that is not stock's",
      at: identity.find(version),
      edit: wrap(call("#bridge/stock/store", "version", { newest })),
    },
    {
      why: "A client replaces a background service of another build, or warns of it",
      at: traced("cli.server-connection.resolve"),
      edit: wrap(
        call("#bridge/stock/service", "insistOnOurs", {
          version: identity.find(version),
          service: site.find(member("headers")).child("object"),
        }),
      ),
    },
    { why: "The TUI names our command as it exits", at: text("opencode -s "), edit: continueHint },
    { why: "`mini` names our command as it exits", at: text("opencode mini -s "), edit: continueHint },
  ],
}
