/** A modal form that the bot opened. It stays open if submitting fails, so that the user's text is not lost. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { FieldView, FormView } from "../../view.ts";
import { focusComposer, usePage } from "../context.ts";

interface Props {
  readonly form: FormView;
  readonly error: string;
  readonly onClose: () => void;
}

export function Form({ form, error, onClose }: Props): JSX.Element {
  const { dispatch } = usePage();
  const [values, setValues] = useState(Object.fromEntries(form.fields.map(({ name, value }) => [name, value])));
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
    if (await dispatch({ kind: "submit", formId: form.id, values })) close();
    else setSending(false);
  };
  return (
    <dialog ref={dialog} aria-label={form.title} onCancel={close}>
      <form onSubmit={(event) => void submit(event)}>
        <h2>{form.title}</h2>
        {form.fields.map((field) => (
          <Field
            key={field.name}
            field={{ ...field, value: values[field.name] ?? "" }}
            onInput={(value) => setValues((earlier) => ({ ...earlier, [field.name]: value }))}
          />
        ))}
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

function Field({
  field,
  onInput,
}: {
  readonly field: FieldView;
  readonly onInput: (value: string) => void;
}): JSX.Element {
  const { name, label, description, choices, value, placeholder, isLong, isRequired, limit } = field;
  const shared = {
    name,
    value,
    required: isRequired,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  const text = { ...shared, placeholder, maxLength: limit };
  return (
    <label>
      {label}
      {description && <small>{description}</small>}
      {choices.length > 0 ? (
        <select {...shared}>
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.label}
            </option>
          ))}
        </select>
      ) : isLong ? (
        <textarea {...text} />
      ) : (
        <input type="text" {...text} />
      )}
    </label>
  );
}
