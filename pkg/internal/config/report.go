package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// Report says where a host sends its status and its records. Without a URL it sends nothing.
type Report struct {
	URL      string            `mapstructure:"url"`
	Labels   map[string]string `mapstructure:"labels"`
	Service  string            `mapstructure:"service"`
	Interval time.Duration     `mapstructure:"interval"`
}

// hostLabels are those that a host sets by itself.
var hostLabels = []string{"id", "version", "hostname", "app"}

// labelName leaves out capitals and dots, which viper would fold and split at.
var labelName = regexp.MustCompile(`^[a-z0-9_-]+$`)

func checkLabels(labels *yaml.Node, key string) error {
	if labels.Kind != yaml.MappingNode {
		return errors.New(key + " must be names with values, as in {team: support}")
	}
	for pair := range slices.Chunk(labels.Content, 2) {
		name, value := pair[0].Value, pair[1]
		if value.Alias != nil {
			value = value.Alias
		}
		switch {
		case slices.Contains(hostLabels, name):
			return fmt.Errorf("%s can't have %q, which mcpgate sets by itself: choose another name", key, name)
		case !labelName.MatchString(name):
			return fmt.Errorf("%s has the name %q, but may have only small letters, digits, _ and -", key, name)
		case value.Tag != "!!str":
			return fmt.Errorf("%s.%s must be text: put it in quotes", key, name)
		}
	}
	return nil
}
