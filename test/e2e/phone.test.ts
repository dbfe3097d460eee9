// Finishing work from a phone. The other stories of this folder are in its .slow.ts files.
import "./phone/main-path.ts";
