// Package command is the mcpgate command. Each command is a file that parses its
// flags, calls one of the packages below, and prints the answer.
//
// A process runs one command, on one goroutine. Other goroutines may report progress
// through app.say, which has a lock, and write to the log.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// Exit codes.
const (
	exitFailed = 1 // a check failed, or a call was refused
	exitUsage  = 2 // bad usage, configuration or policy
)

// A failure is an error that exits with 1. Any other exits with 2.
type failure struct{ error }

// errReported is a failure that the command's output has already explained.
var errReported = failure{errors.New("")}

// An app is what all commands share.
type app struct {
	in         *os.File
	out, err   *os.File
	configFile string
	sayMu      sync.Mutex
	masker     credential.Masker // knows the credentials once the server list is read
}

// Main runs the process's command line, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A client that goes away must not end the host before its records are written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	err := a.command().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		fmt.Fprintln(a.err, "mcpgate:", untrusted.Reveal(a.masker.Text(err.Error())))
	}
	if _, ok := errors.AsType[failure](err); ok {
		return exitFailed
	}
	return exitUsage
}

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:           "mcpgate",
		Short:         "A policy host for MCP: the model sees and calls only what a reviewed Rego bundle allows",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(hideBooleanValue)
		return printUsage(cmd)
	})
	root.PersistentFlags().StringVar(&a.configFile, "config", config.DefaultFile, "the settings `file`")
	root.PersistentFlags().String("log-level", "", "how much to log: debug, info, warn or error")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Set up", a.initCommand(), a.enrollCommand(), a.installCommand(), a.loginCommand(), a.logoutCommand(), a.doctorCommand())
	group("Run", a.runCommand(), a.listCommand(), a.callCommand(), a.approveCommand(), a.targetsCommand(), a.accountsCommand(), a.serversCommand())
	group("Review", a.snapshotCommand(), a.diffCommand(), a.allowCommand(), a.denyCommand(), a.acceptCommand(), a.proposeCommand(), a.sandboxCommand(), a.testCommand(), a.explainCommand())
	group("Operate", a.bundleCommand(), a.statusCommand(), a.auditCommand(), a.consoleCommand())
	root.AddCommand(a.schemaCommand(), a.versionCommand())
	return root
}

// hideBooleanValue keeps pflag from printing [=true|false] after a flag, by hiding the method IsBoolFlag of its value.
func hideBooleanValue(flag *pflag.Flag) {
	if flag.Value.Type() == "bool" {
		flag.Value = struct{ pflag.Value }{flag.Value}
	}
}

// takes checks the number of operands, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// operandOr returns the first operand, or fallback if there is none.
func operandOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}

// parent makes a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return fmt.Errorf("%s needs a command:\n\n%s", cmd.CommandPath(), cmd.UsageString())
	}}
	cmd.AddCommand(children...)
	return cmd
}
