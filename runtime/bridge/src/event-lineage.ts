import { SessionLineage } from "#core/session/lineage"
import { SessionStatusPublisher } from "#core/session/status-event"
import { extend, type NodeOptions } from "./node"

export const busNode = (node: NodeOptions): NodeOptions => extend(node, SessionLineage.layer)

export const sessionNode = (node: NodeOptions): NodeOptions => extend(node, SessionStatusPublisher.layer)
