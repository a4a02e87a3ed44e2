package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/util"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

var dataPath = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)

// reviewedRoots are the parts of data that only a reviewed commit may fill.
var reviewedRoots = []string{"approved", "catalogs", "mcpgate", "mcpgate_test", "rules", "servers"}

// AddData puts a JSON or YAML file at a path in data, such as lists.blocked, for testing and building.
// It writes nothing to the folder, which must have nothing at that path, or an empty list or mapping.
func (p *Project) AddData(ctx context.Context, path, file string) error {
	path = strings.TrimPrefix(path, "data.")
	if !dataPath.MatchString(path) {
		return fmt.Errorf("%q is not a path in data: write names with dots between them, as in lists.blocked", path)
	}
	if root, _, _ := strings.Cut(path, "."); slices.Contains(reviewedRoots, strings.ToLower(root)) {
		return fmt.Errorf("data.%s comes only from the policy's folder: choose another path", root)
	}
	old, err := p.Policy.Document(ctx, "data."+path)
	if err != nil {
		return err
	}
	if old != nil && old.String() != "[]" && old.String() != "{}" {
		return fmt.Errorf("data.%s has a value already, which outside data can't replace: choose another path", path)
	}
	name, text, err := readData(file)
	if err != nil {
		return err
	}

	files := p.Policy.Files()
	folder := strings.ReplaceAll(path, ".", "/")
	for _, placeholder := range []string{"data.json", "data.yaml", "data.yml"} {
		delete(files, folder+"/"+placeholder)
	}
	files[folder+"/"+name] = text
	addRoot(files, folder)
	if _, err := policy.ReadArchive(bytes.NewReader(files.Archive())); err != nil {
		return fmt.Errorf("mcpgate would not load a bundle with %s: %w", file, err)
	}
	withData, err := policy.Compile(ctx, p.Dir, files)
	if err != nil {
		return err
	}
	p.Policy = withData
	return nil
}

// readData returns a file's text, and the name under which OPA reads it.
func readData(file string) (name string, text []byte, err error) {
	name = map[string]string{".json": "data.json", ".yaml": "data.yaml", ".yml": "data.yaml"}[strings.ToLower(filepath.Ext(file))]
	if name == "" {
		return "", nil, errors.New("the file's name must end in .json, .yaml or .yml")
	}
	text, err = fileutil.ReadText(file)
	if err != nil {
		return "", nil, err
	}
	var value any
	if err := util.Unmarshal(text, &value); err != nil {
		return "", nil, fmt.Errorf("%s: %w", file, err)
	}
	// A download that failed leaves an empty file or a line of text, and a block list like that blocks nothing.
	switch value.(type) {
	case []any, map[string]any:
		return name, text, nil
	}
	return "", nil, fmt.Errorf("%s must hold a list or a mapping: write [] for an empty list", file)
}
