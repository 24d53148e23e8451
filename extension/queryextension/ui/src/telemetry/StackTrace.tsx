import { CodeBlock } from '../components/surfaces';
import { DottedName } from './Fields';

/** A long frame wraps at its dots, and hangs under its start. */
export function StackTrace({ text }: { text: string }) {
  return (
    <CodeBlock text={text} label="stack trace">
      {text.split('\n').map((line, index) => (
        <span key={index} className="stack-line">
          <DottedName text={`${line}\n`} />
        </span>
      ))}
    </CodeBlock>
  );
}
