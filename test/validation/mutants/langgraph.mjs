export const langgraph = []
