package config

import (
	"fmt"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// settingPrefix begins the name of each variable that gives a setting.
const settingPrefix = "MCPGATE_"

// Reserved holds the variables that the host reads for itself, such as the token for a baseline's server, each with
// the setting that names it. The names are in capitals, since Windows ignores their case.
type Reserved map[string]string

// reserved finds the variables in the addresses of the bundles and the collector, and in their service files.
func (s *Settings) reserved() (Reserved, error) {
	type remote struct{ setting, address, serviceFile string }
	remotes := []remote{
		{"policy.source", s.Policy.Source, s.Policy.Service},
		{"policy.shadow", s.Policy.Shadow, ""},
		{"report.url", s.Report.URL, s.Report.Service},
	}
	for _, baseline := range s.Policy.Baselines {
		remotes = append(remotes, remote{"the baseline " + baseline.Name, baseline.Source, baseline.Service})
	}
	reserved := Reserved{}
	for _, r := range remotes {
		text := r.address
		if r.address != "" && r.serviceFile != "" {
			service, err := fileutil.ReadText(r.serviceFile)
			if err != nil {
				return nil, fmt.Errorf("the service file for %s: %w", r.setting, err)
			}
			text += "\n" + string(service)
		}
		for _, reference := range Reference.FindAllStringSubmatch(text, -1) {
			reserved[strings.ToUpper(reference[1])] = r.setting
		}
	}
	return reserved, nil
}

// Check fails if an entry names a reserved variable, or one that gives a setting.
func (r Reserved) Check(entry Server) error {
	for _, name := range entry.Variables() {
		purpose, isReserved := r[strings.ToUpper(name)]
		if strings.HasPrefix(strings.ToUpper(name), settingPrefix) {
			purpose, isReserved = "its settings", true
		}
		if isReserved {
			return fmt.Errorf("its table names the variable %s, which mcpgate keeps for %s: give the server a variable of its own", name, purpose)
		}
	}
	return nil
}
