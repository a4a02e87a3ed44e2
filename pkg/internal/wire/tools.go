package wire

// The methods that call a tool, get a prompt and complete an argument.
const (
	CallTool  = "tools/call"
	GetPrompt = "prompts/get"
	Complete  = "completion/complete"
)

// NeedsTask reports whether a tool's definition says that it runs only as a task.
func NeedsTask(definition Object) bool {
	return definition.Object("execution").String("taskSupport") == "required"
}
