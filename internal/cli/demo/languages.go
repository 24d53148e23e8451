package demo

import (
	"fmt"
	"strings"
)

// A language gives a service's telemetry the accent of its runtime and SDK.
type language struct {
	name, sdkVersion        string
	runtime, runtimeVersion string
	scopePrefix             string
	residentMiB             float64
	// timeoutError and remoteError are the exception types for a starved pool and a failed call.
	timeoutError, remoteError string
	stackTrace                func(f *failure, service string, functions []string) string
}

var (
	golang = &language{
		name: "go", sdkVersion: "1.38.0", runtime: "go", runtimeVersion: "go1.25.3",
		scopePrefix: "go.opentelemetry.io/contrib/instrumentation/", residentMiB: 60,
		timeoutError: "*pool.TimeoutError", remoteError: "*status.Error",
		stackTrace: innermostFirst("%s: %s\n\ngoroutine 1 [running]:", "\nshop/%[1]s.%[2]s(...)\n\t/src/%[1]s/%[3]s.go:%[4]d"),
	}
	java = &language{
		name: "java", sdkVersion: "1.55.0", runtime: "OpenJDK Runtime Environment", runtimeVersion: "21.0.8",
		scopePrefix: "io.opentelemetry.", residentMiB: 520,
		timeoutError: "java.sql.SQLTransientConnectionException", remoteError: "io.grpc.StatusRuntimeException",
		stackTrace: innermostFirst("%s: %s", "\n\tat shop.%[1]s.%[2]s(%[3]s.java:%[4]d)"),
	}
	dotnet = &language{
		name: "dotnet", sdkVersion: "1.13.1", runtime: ".NET", runtimeVersion: "9.0.10",
		scopePrefix: "OpenTelemetry.Instrumentation.", residentMiB: 180,
		timeoutError: "System.TimeoutException", remoteError: "Grpc.Core.RpcException",
		stackTrace: innermostFirst("%s: %s", "\n   at Shop.%[2]s() in /src/%[1]s/%[3]s.cs:line %[4]d"),
	}
	nodejs = &language{
		name: "nodejs", sdkVersion: "2.2.0", runtime: "nodejs", runtimeVersion: "22.21.0",
		scopePrefix: "@opentelemetry/instrumentation-", residentMiB: 210,
		timeoutError: "TimeoutError", remoteError: "ServiceError",
		stackTrace: innermostFirst("%s: %s", "\n    at %[2]s (/app/%[1]s/%[3]s.js:%[4]d:11)"),
	}
	ruby = &language{
		name: "ruby", sdkVersion: "1.10.0", runtime: "ruby", runtimeVersion: "3.4.7",
		scopePrefix: "OpenTelemetry::Instrumentation::", residentMiB: 130,
		timeoutError: "ConnectionPool::TimeoutError", remoteError: "GRPC::Unavailable",
		stackTrace: innermostFirst("%s: %s", "\n\tfrom /app/%[1]s/%[3]s.rb:%[4]d:in '%[2]s'"),
	}
	python = &language{
		name: "python", sdkVersion: "1.38.0", runtime: "cpython", runtimeVersion: "3.13.9",
		scopePrefix: "opentelemetry.instrumentation.", residentMiB: 140,
		timeoutError: "psycopg_pool.PoolTimeout", remoteError: "grpc.RpcError",
		stackTrace: pythonTraceback,
	}
)

// innermostFirst formats a head from (type, message), and frames from (service, function, file, line).
func innermostFirst(head, frame string) func(*failure, string, []string) string {
	return func(f *failure, service string, functions []string) string {
		var trace strings.Builder
		fmt.Fprintf(&trace, head, f.kind, f.message)
		for _, function := range functions {
			file, line := sourceOf(function)
			fmt.Fprintf(&trace, frame, service, function, file, line)
		}
		return trace.String()
	}
}

func pythonTraceback(f *failure, service string, functions []string) string {
	var frames string
	for _, function := range functions {
		file, line := sourceOf(function)
		frames = fmt.Sprintf("  File \"/app/%s/%s.py\", line %d, in %s\n", service, strings.ToLower(file), line, function) + frames
	}
	return fmt.Sprintf("Traceback (most recent call last):\n%s%s: %s", frames, f.kind, f.message)
}

// sourceOf always gives "Class.method" the same place, so that equal failures have equal frames.
func sourceOf(function string) (file string, line int) {
	file, _, _ = strings.Cut(function, ".")
	for _, letter := range function {
		line += int(letter)
	}
	return file, 20 + line%280
}
