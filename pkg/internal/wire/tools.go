package wire

// The methods that call a tool and get a prompt.
const (
	CallTool  = "tools/call"
	GetPrompt = "prompts/get"
)

// NeedsTask reports whether a tool's definition says that it runs only as a task.
func NeedsTask(definition Object) bool {
	return definition.Object("execution").String("taskSupport") == "required"
}
