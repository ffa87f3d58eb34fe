import { SupervisePermissions } from "#core/tool/supervise/permissions"

export const rules = SupervisePermissions.defaults
