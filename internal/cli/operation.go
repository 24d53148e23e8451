package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const whereHelp = `

It works on the lake in TARN_DATA_DIR: through the Tarn at TARN_HTTP if one has it open, and directly if not.
With TARN_DATA_DIR unset, a running Tarn comes before ./data. For a lake in a bucket, give the server's --config.`

// operation is one of the operator's commands, whose outcome is a Result.
type operation[Result any] struct {
	// route and request ask a running Tarn. With no route, the command needs it stopped.
	route   string
	request any
	// method is POST if it is empty.
	method string
	// direct takes the lock itself.
	direct func(ctx context.Context, at location) (Result, error)
	print  func(io.Writer, Result)
	// finish, if set, adds to a result what only the command knows.
	finish func(*Result)
	// verdict, if set, can turn a result into a failure.
	verdict func(Result) error
}

// operatorCommand completes a command with --json and its action.
func operatorCommand[Result any](command *cobra.Command, prepare func(args []string) (operation[Result], error)) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the result, or the error, as JSON")
	configs := command.Flags().StringArray("config", nil, "the server's configuration, which says where the lake is")
	command.SilenceUsage = true
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		var result Result
		op, err := prepare(args)
		at, locateErr := locate(ctx, *configs)
		if err = cmp.Or(err, locateErr); err == nil {
			result, err = op.run(ctx, at)
		}
		if op.finish != nil {
			op.finish(&result)
		}
		out := json.NewEncoder(command.OutOrStdout())
		out.SetIndent("", "  ")
		switch {
		case err != nil && *asJSON:
			return errors.Join(err, out.Encode(map[string]string{"error": err.Error()}))
		case err != nil:
			return err
		case *asJSON:
			err = out.Encode(result)
		default:
			op.print(command.OutOrStdout(), result)
		}
		if op.verdict != nil {
			err = errors.Join(err, op.verdict(result))
		}
		return err
	}
	return command
}

func (op operation[Result]) run(ctx context.Context, at location) (result Result, err error) {
	directory, client := at.Directory, apiClient()
	if op.route == "" {
		return op.direct(ctx, at)
	}
	ask := func() error {
		return client.Send(ctx, cmp.Or(op.method, http.MethodPost), op.route, op.request, &result)
	}
	if !at.named {
		err := ask()
		problem, _ := errors.AsType[*apiclient.Problem](err)
		lacksKey := problem != nil && problem.Status == http.StatusUnauthorized && client.Token == "" && lake.Directory(directory).IsInUse()
		if !errors.Is(err, apiclient.ErrNotRunning) && !lacksKey {
			return result, err
		}
	}
	result, err = op.direct(ctx, at)
	if !errors.Is(err, lake.ErrLocked) {
		return result, err
	}
	client.LockToken = lake.Directory(directory).LockToken()
	if key, err := os.ReadFile(lake.Directory(directory).OperatorKey()); err == nil && client.Token == "" {
		client.Token = string(key)
	}
	err = ask()
	if errors.Is(err, apiclient.ErrNotRunning) {
		err = fmt.Errorf("another process has %s open, and nothing answers at %s; set TARN_HTTP to that Tarn's address, or wait for it to end", directory, client.Endpoint)
	}
	return result, err
}
