package cli

import "github.com/spf13/cobra"

func (a *app) replaceCommand() *cobra.Command {
	return &cobra.Command{Use: "replace", Hidden: true}
}
