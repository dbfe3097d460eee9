// Conversations with an edge that has no public URL, so commands and buttons also arrive over the Gateway.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/plain-messages/conversation.ts
import "./plain-messages/conversation.ts";
import "./plain-messages/offers.ts";
