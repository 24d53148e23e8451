import { Plus } from 'lucide-react';
import { useApi } from '../../api/queries';
import { Link } from '../../components/Link';
import { Loaded } from '../../components/states';
import { Card, CodeBlock } from '../../components/surfaces';
import { Page } from '../../frames/Page';
import { useParam } from '../../lib/url';
import { Chat } from './Chat';
import { ConversationList } from './ConversationList';
import './assistant.css';

export default function AssistantPage() {
  const status = useApi('/api/v1/assistant', {});
  const [id] = useParam('conversation');
  const actions = status.data?.enabled && (
    <Link to="/assistant" className="button">
      <Plus />
      New conversation
    </Link>
  );
  return (
    <Page title="Assistant" actions={actions} timePicker={false} fill>
      <Loaded query={status}>
        {({ enabled, model, has_history }) =>
          enabled || has_history ? (
            <div className="assistant with-aside fill">
              <ConversationList chosen={id} />
              {enabled || id ? <Chat key={id} id={id} model={model} /> : <TurnedOff />}
            </div>
          ) : (
            <TurnedOff />
          )
        }
      </Loaded>
    </Page>
  );
}

const settings = (...lines: string[]) =>
  ['tarn', ...lines.map((line) => `--set 'extensions.query.assistant.${line}'`)].join(' \\\n  ');

function TurnedOff() {
  return (
    <Card title="The assistant is off" className="assistant-off">
      <div className="stack">
        <p>
          It investigates with a model of your choice, and sends that model your questions and the telemetry that its
          queries return. Until you name one, nothing leaves this machine. To turn it on, start Tarn with one of these.
        </p>
        <h3>Anthropic</h3>
        <CodeBlock
          label="Anthropic settings"
          text={settings('provider=anthropic', 'model=claude-sonnet-5-5', 'api_key=${env:ANTHROPIC_API_KEY}')}
        />
        <h3>A local model, or any OpenAI-compatible endpoint</h3>
        <CodeBlock
          label="OpenAI settings"
          text={settings('provider=openai', 'model=MODEL', 'base_url=http://127.0.0.1:11434/v1')}
        />
        <p className="muted">
          Your own agent needs none of this. Point its MCP client at <code>{location.origin}/mcp</code>.
        </p>
      </div>
    </Card>
  );
}
