import type { Dialog } from "../../conversation/state/dialogs.ts";
import type { DialogsView } from "../../conversation/view.ts";
import { dialogFile, renderClosedDialog, renderDialog } from "../render/dialog.ts";
import type { ViewContext } from "./context.ts";

function keyOf({ id }: Dialog): string {
  return `dialog:${id}`;
}

export function dialogsView(context: ViewContext): DialogsView {
  const { outbox } = context;
  return {
    open(dialog): void {
      const key = keyOf(dialog);
      const overflow = dialogFile(dialog);
      const file = overflow && outbox.storeTextFile(key, overflow.text, overflow);
      outbox.add({ key, to: context.thread, body: renderDialog(dialog), lifecycle: "live", file });
    },
    update: (dialog) => outbox.edit(keyOf(dialog), renderDialog(dialog)),
    close: (dialog, ending) => outbox.edit(keyOf(dialog), renderClosedDialog(dialog, ending), "closed"),
  };
}
