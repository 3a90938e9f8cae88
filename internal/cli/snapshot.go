package cli

import "github.com/spf13/cobra"

func (a *app) snapshotCommand() *cobra.Command {
	return &cobra.Command{Use: "snapshot", Hidden: true}
}
