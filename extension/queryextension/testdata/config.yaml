query:
query/all:
  endpoint: 0.0.0.0:8080
  lake: lake/other
  login: true
  control: control/other
  public_url: https://tarn.test/
  allowed_hosts: [tarn.test]
  timeout: 10s
  max_rows: 500
  assistant:
    provider: openai
    model: local
    api_key: secret
    base_url: https://model.test/v1
    max_steps: 4
    max_tokens: 20000
    max_output_tokens: 1000
    daily_tokens: 300000
    timeout: 1m
query/insecure:
  endpoint: 0.0.0.0:8080
  insecure: true
query/guarded:
  endpoint: 0.0.0.0:8443
  tls: {cert_file: tarn.crt, key_file: tarn.key}
  auth: {authenticator: bearertokenauth}
