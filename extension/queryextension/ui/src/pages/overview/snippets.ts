import { customPathsOf, urlOf, type Listener } from '../../telemetry/listeners';

const oneLog = {
  resourceLogs: [
    {
      resource: { attributes: [{ key: 'service.name', value: { stringValue: 'hello' } }] },
      scopeLogs: [{ logRecords: [{ severityText: 'INFO', body: { stringValue: 'Hello, Tarn' } }] }],
    },
  ],
};

function forSdk(listener: Listener) {
  const url = urlOf(listener);
  const settings = [
    `OTEL_EXPORTER_OTLP_ENDPOINT=${url}`,
    ...customPathsOf(listener).map(
      ([signal, path]) => `OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_ENDPOINT=${url}${path}`,
    ),
    `OTEL_EXPORTER_OTLP_PROTOCOL=${listener.transport === 'http' ? 'http/protobuf' : 'grpc'}`,
    'OTEL_SERVICE_NAME=my-service',
  ];
  if (listener.needs_token) settings.push('OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer $TARN_TOKEN"');
  return settings.map((setting) => `export ${setting}`).join('\n');
}

function forCollector(listener: Listener) {
  const url = urlOf(listener);
  const lines = [
    `endpoint: ${url}`,
    ...customPathsOf(listener).map(([signal, path]) => `${signal}_endpoint: ${url}${path}`),
  ];
  if (listener.transport === 'grpc' && !listener.tls) lines.push('tls: {insecure: true}');
  if (listener.needs_token) lines.push('headers:', '  Authorization: Bearer ${env:TARN_TOKEN}');
  return [`exporters:\n  otlp_${listener.transport}/tarn:`, ...lines].join('\n    ');
}

function forCurl(listener: Listener, path: string) {
  const token = listener.needs_token ? ' -H "Authorization: Bearer $TARN_TOKEN"' : '';
  return `curl ${urlOf(listener)}${path} -H 'Content-Type: application/json'${token} \\\n  -d '${JSON.stringify(oneLog)}'`;
}

/** The ways to send to a listener. */
export function waysTo(listener: Listener) {
  const logsPath = listener.paths?.logs;
  return [
    {
      value: 'sdk',
      label: 'Your application',
      about: 'Set these for any program that has an OpenTelemetry SDK or agent, and start it.',
      snippet: forSdk(listener),
    },
    {
      value: 'collector',
      label: 'A Collector',
      about: 'Add this exporter, and name it in the pipelines for traces, logs and metrics.',
      snippet: forCollector(listener),
    },
    {
      value: 'curl',
      label: 'One log line',
      about: 'This checks that Tarn can be reached.',
      snippet: logsPath ? forCurl(listener, logsPath) : '',
    },
    {
      value: 'file',
      label: 'A file',
      about: 'OTLP as JSON or protobuf, compressed or not. The flag makes an old capture read as recent.',
      snippet: 'tarn import --shift-to-now traces.jsonl.gz',
    },
    {
      value: 'demo',
      label: 'The demo',
      about: 'An hour of a simulated shop, with an incident to find, and then live traffic.',
      snippet: 'tarn demo',
    },
  ].filter(({ snippet }) => snippet !== '');
}
