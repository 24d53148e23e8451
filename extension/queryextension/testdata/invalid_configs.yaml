unknown_key:
  port: 7480
endpoint_without_port:
  endpoint: localhost
open_to_all:
  endpoint: 0.0.0.0:7480
control_as_auth:
  auth: {authenticator: control}
public_url_with_path:
  public_url: https://tarn.test/tarn
timeout_without_unit:
  timeout: 30
no_rows:
  max_rows: 0
model_without_provider:
  assistant: {model: m}
unknown_provider:
  assistant: {provider: other, model: m, api_key: k}
no_model:
  assistant: {provider: openai, api_key: k}
no_key:
  assistant: {provider: openai, model: m}
key_with_space:
  assistant: {provider: openai, model: m, api_key: "a b"}
base_url_with_password:
  assistant: {provider: openai, model: m, base_url: "https://a:b@model.test"}
one_step:
  assistant: {provider: openai, model: m, api_key: k, max_steps: 1}
few_tokens:
  assistant: {provider: openai, model: m, api_key: k, max_tokens: 100}
assistant_timeout_without_unit:
  assistant: {provider: openai, model: m, api_key: k, timeout: 5}
