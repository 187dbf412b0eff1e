export const aiSdk = []
