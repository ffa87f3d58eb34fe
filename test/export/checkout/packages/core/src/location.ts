export * as Location from "./location.js"

import type { Location } from "@opencode/schema/location"
import { Context } from "effect"

export class Service extends Context.Service<Service, Pick<Location.Ref, "directory">>()("@opencode/Location") {}
