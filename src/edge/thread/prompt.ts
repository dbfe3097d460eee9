export { GO_ON_TEXT, RESUME_TEXT as WAKE_TEXT } from "../conversation/prompt.ts";
