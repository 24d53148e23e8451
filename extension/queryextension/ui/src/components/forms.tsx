import { useMutation } from '@tanstack/react-query';
import { useId, type ComponentProps, type FormEvent, type ReactNode } from 'react';
import { Button, Field, Input } from './controls';
import { Dialog } from './overlays';
import { Notice } from './surfaces';

/** Gives the text of a form's field, by its name. */
export type FormValues = (name: string) => string;

interface FormProps {
  /** The text of the button. */
  action: string;
  /** What it throws is shown in the form. */
  onSubmit: (entered: FormValues) => unknown;
  children?: ReactNode;
}

function useSubmission(onSubmit: FormProps['onSubmit']) {
  // Without gcTime, the cache would keep a password that was typed.
  const { mutate, error, isPending } = useMutation({ mutationFn: async (run: () => unknown) => run(), gcTime: 0 });
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    // React would pass it on to a form around the dialog that this one is in.
    event.stopPropagation();
    const data = new FormData(event.currentTarget);
    if (!isPending) mutate(() => onSubmit((name) => (data.get(name) as string | null) ?? ''));
  }
  return { submit, isPending, failure: error && <Notice tone="danger">{error.message}</Notice> };
}

export function Form({ action, onSubmit, children }: FormProps) {
  const { submit, isPending, failure } = useSubmission(onSubmit);
  return (
    <form className="stack" onSubmit={submit}>
      {children}
      {failure}
      <Button type="submit" variant="primary" aria-busy={isPending}>
        {action}
      </Button>
    </form>
  );
}

interface FormDialogProps extends FormProps {
  title: string;
  /** Also called once `onSubmit` has succeeded. */
  onClose: () => void;
  destructive?: boolean;
}

/** A dialog that asks for some fields or, with only a sentence in it, for confirmation. */
export function FormDialog({ title, action, destructive, onSubmit, onClose, children }: FormDialogProps) {
  const id = useId();
  const { submit, isPending, failure } = useSubmission(async (entered) => {
    await onSubmit(entered);
    onClose();
  });
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" form={id} variant={destructive ? 'destructive' : 'primary'} aria-busy={isPending}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      <form id={id} className="stack" onSubmit={submit}>
        {children}
        {failure}
      </form>
    </Dialog>
  );
}

export function TextField({ label, hint, ...rest }: ComponentProps<'input'> & { label: string; hint?: ReactNode }) {
  return (
    <Field label={label} hint={hint}>
      <Input autoCapitalize="off" {...rest} />
    </Field>
  );
}

/** The field `password`, for one that is being chosen. */
export function NewPasswordField({ label = 'Password', required = true }) {
  const password = { name: 'password', type: 'password', autoComplete: 'new-password', minLength: 10 };
  return <TextField label={label} hint="At least 10 characters." required={required} {...password} />;
}
