package review

import (
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestANameWithTwoRisksIsRefused(t *testing.T) {
	t.Parallel()
	grants := []Grant{{getIssue, Terms{By: "ada", Risk: policy.Read}}, {getIssue, Terms{By: "ada", Risk: policy.Destructive}}}
	if _, err := supportBot(t).Allow(t.Context(), grants); err == nil || !strings.Contains(err.Error(), "two risks") {
		t.Errorf("got %v", err)
	}
}
