export const temporal = []
