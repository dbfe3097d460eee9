/** A modal form that the bot opened. It stays open if submitting fails, so that the user's text is not lost. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { FormView } from "../../view.ts";
import { focusComposer, usePage } from "../context.ts";

interface Props {
  readonly form: FormView;
  readonly error: string;
  readonly onClose: () => void;
}

export function Form({ form, error, onClose }: Props): JSX.Element {
  const { dispatch } = usePage();
  const [text, setText] = useState(form.value);
  const [isSending, setSending] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => {
    dialog.current?.close();
    onClose();
    focusComposer();
  };
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (isSending) return;
    setSending(true);
    if (await dispatch({ kind: "submit", formId: form.id, text })) close();
    else setSending(false);
  };
  const field = {
    value: text,
    placeholder: form.placeholder,
    required: form.isRequired,
    maxLength: form.limit,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => setText(currentTarget.value),
  };
  return (
    <dialog ref={dialog} aria-label={form.title} onCancel={close}>
      <form onSubmit={(event) => void submit(event)}>
        <h2>{form.title}</h2>
        <label>
          {form.label}
          {form.isLong ? <textarea {...field} /> : <input type="text" {...field} />}
        </label>
        <p class="error">{error}</p>
        <footer>
          <button class="button primary">Submit</button>
          <button type="button" class="button secondary" onClick={close}>
            Cancel
          </button>
        </footer>
      </form>
    </dialog>
  );
}
