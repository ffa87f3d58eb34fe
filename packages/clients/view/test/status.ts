export const status = (sessionID, state, fields = {}) => ({
  sessionID,
  parentID: "root",
  rootSessionID: "root",
  state,
  lastActivity: new Date(1000).toISOString(),
  cost: 0,
  ...fields,
})
