package infra

import (
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/topology"
)

const (
	// A dashboard is 24 columns wide.
	dashboardWidth = 24
	graphPeriod    = 5 * time.Minute
)

func (r *resources) addDashboard(alarms []interfacesawscloudwatch.IAlarmRef) {
	dashboard := awscloudwatch.NewDashboard(r.scope, jsii.String("Dashboard"), &awscloudwatch.DashboardProps{
		// Dashboards' names span regions, and a cluster's don't.
		DashboardName:   jsii.String(r.name.Stack() + "_" + *awscdk.Aws_REGION()),
		DefaultInterval: duration(12 * time.Hour),
	})
	dashboard.AddWidgets(
		awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{
			Title: jsii.String("The cluster's alarms"), Alarms: &alarms, Width: jsii.Number(dashboardWidth * 2 / 3), Height: jsii.Number(3),
		}),
		// A widget names its alarms one by one, and the partitions' come and go.
		awscloudwatch.NewTextWidget(&awscloudwatch.TextWidgetProps{
			Markdown: jsii.String("Each partition's SLO has an alarm named `" + r.name.StartupAlarmPrefix() + "PARTITION`. `nodewake status` shows them all."),
			Width:    jsii.Number(dashboardWidth / 3), Height: jsii.Number(3),
		}),
	)
	dashboard.AddWidgets(
		r.partitionGraph("Start-up seconds, median", topology.StartupSeconds, "p50"),
		r.partitionGraph("Start-up seconds, p90", topology.StartupSeconds, "p90"),
		r.partitionGraph("Nodes still booting past the target", topology.OverdueNodes, topology.Maximum),
	)
	dashboard.AddWidgets(
		r.partitionGraph("Starts within the target", topology.OnTimeStarts, topology.Sum),
		r.partitionGraph("Starts that missed it", topology.MissedStarts, topology.Sum),
		r.partitionGraph("Failed starts", topology.FailedStarts, topology.Sum),
	)
	dashboard.AddWidgets(
		r.functionGraph("Function calls", "Invocations", topology.Sum),
		r.functionGraph("Function errors", "Errors", topology.Sum),
		r.functionGraph("Longest function call, ms", "Duration", topology.Maximum),
	)
}

// partitionGraph searches for its lines, so a new partition needs no deploy.
func (r *resources) partitionGraph(title string, metric topology.Metric, statistic topology.Statistic) awscloudwatch.IWidget {
	search := fmt.Sprintf(`{%s,%s,%s} MetricName="%s" %[2]s="%[5]s"`,
		topology.MetricNamespace, topology.ClusterDimension, topology.PartitionDimension, metric, r.name)
	return graph(title, awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Expression: jsii.String(fmt.Sprintf("SEARCH('%s', '%s', %g)", search, statistic, graphPeriod.Seconds())),
		Label:      jsii.String("${PROP('Dim." + topology.PartitionDimension + "')}"),
		Period:     duration(graphPeriod),
	}))
}

func (r *resources) functionGraph(title, metric string, statistic topology.Statistic) awscloudwatch.IWidget {
	var lines []awscloudwatch.IMetric
	for _, f := range topology.Functions() {
		lines = append(lines, r.functions[f].Metric(jsii.String(metric), &awscloudwatch.MetricOptions{
			Label: jsii.String(string(f)), Statistic: jsii.String(string(statistic)), Period: duration(graphPeriod),
		}))
	}
	return graph(title, lines...)
}

func graph(title string, lines ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{
		Title: jsii.String(title), Left: &lines, Width: jsii.Number(dashboardWidth / 3),
		LeftYAxis: &awscloudwatch.YAxisProps{Min: jsii.Number(0), ShowUnits: jsii.Bool(false)},
	})
}
