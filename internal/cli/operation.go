package cli

import (
	"cmp"
	"context"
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

const locationHelp = `

It works on the lake in TARN_DATA_DIR: through the Tarn at TARN_HTTP if one has it open, and directly if not.
With TARN_DATA_DIR unset, a running Tarn comes before ./data. For a lake in a bucket, give the server's --config.`

// operation is one of the operator's commands, whose outcome is a Result. It has two forms, which give the same result:
// a request to the Tarn that has the lake open, and a function that opens the lake itself. Only one process can
// hold the lake's lock, so the two never work on it at once.
type operation[Result any] struct {
	// route and request ask a running Tarn. With no route, the command needs it stopped.
	route   string
	request any
	// method is POST if it is empty.
	method string
	// direct takes the lock itself, and fails with lake.ErrLocked if another process has it.
	direct directFunc[Result]
	// print writes the result for a person. With --json, it is not called.
	print func(io.Writer, Result)
	// finish, if set, adds to a result what only the command knows.
	finish func(*Result)
	// check, if set, makes the command fail after its result has been printed.
	check func(Result) error
}

// operatorCommand completes a command with --json, --config and its action.
func operatorCommand[Result any](command *cobra.Command, prepare func(args []string) (operation[Result], error)) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the result, or the error, as JSON")
	configs := command.Flags().StringArray("config", nil, "the server's configuration, which says where the lake is")
	command.SilenceUsage = true
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		out := command.OutOrStdout()
		fail := func(err error) error {
			if *asJSON {
				return errors.Join(err, printJSON(out, map[string]string{"error": err.Error()}))
			}
			return err
		}

		op, err := prepare(args)
		if err != nil {
			return fail(err)
		}
		at, err := locate(ctx, *configs)
		if err != nil {
			return fail(err)
		}
		result, err := op.run(ctx, at)
		if err != nil {
			return fail(err)
		}
		return op.report(out, result, *asJSON)
	}
	return command
}

func (op operation[Result]) report(out io.Writer, result Result, asJSON bool) error {
	if op.finish != nil {
		op.finish(&result)
	}
	var err error
	if asJSON {
		err = printJSON(out, result)
	} else {
		op.print(out, result)
	}
	if op.check != nil {
		err = errors.Join(err, op.check(result))
	}
	return err
}

// run chooses between the two forms:
//
//  1. If the user named no lake, the Tarn at TARN_HTTP is asked, if one runs.
//  2. Otherwise the lake is opened directly, if its lock is free.
//  3. Otherwise the Tarn at TARN_HTTP is asked, and answers only if it is the holder of that lock.
func (op operation[Result]) run(ctx context.Context, at location) (Result, error) {
	if op.route == "" {
		return op.direct(ctx, at)
	}
	client := apiClient()
	directory := lake.Directory(at.Directory)
	if !at.explicit {
		result, err := op.ask(ctx, client)
		// A Tarn that asks for a token may be the one in ./data, whose key step 3 sends.
		mayHaveKey := isUnauthenticated(err) && client.Token == "" && directory.IsInUse()
		if !errors.Is(err, apiclient.ErrNotRunning) && !mayHaveKey {
			return result, err
		}
	}

	result, err := op.direct(ctx, at)
	if !errors.Is(err, lake.ErrLocked) {
		return result, err
	}

	client.LockToken = directory.LockToken()
	if client.Token == "" {
		key, _ := os.ReadFile(directory.OperatorKey()) // without one, a Tarn that has a login says what it needs
		client.Token = string(key)
	}
	result, err = op.ask(ctx, client)
	if errors.Is(err, apiclient.ErrNotRunning) {
		err = fmt.Errorf("another process has %s open, and nothing answers at %s; set TARN_HTTP to that Tarn's address, or wait for it to end", directory, client.Endpoint)
	}
	return result, err
}

func (op operation[Result]) ask(ctx context.Context, client apiclient.Client) (Result, error) {
	var result Result
	err := client.Send(ctx, cmp.Or(op.method, http.MethodPost), op.route, op.request, &result)
	return result, err
}

func isUnauthenticated(err error) bool {
	problem, found := errors.AsType[*apiclient.Problem](err)
	return found && problem.Status == http.StatusUnauthorized
}
