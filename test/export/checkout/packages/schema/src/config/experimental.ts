import { optional } from "@opencode/schema/schema"
import { Schema } from "effect"

export class Info extends Schema.Class<Info>("Experiments")({
  subagent_depth: optional(Schema.Finite),
  location_idle_timeout: optional(Schema.String),
}) {}
