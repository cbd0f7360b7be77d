#!/usr/bin/env bash
# Usage: bake-image.sh [CLUSTER]
#
# Bakes a node image that has node-setup.sh's packages already, and prints its
# id. It runs one t3.small in the deployed starter cluster's VPC for a few
# minutes, and needs the AWS CLI with rights to launch it and make an image.
set -euo pipefail

say() { echo "bake: $*" >&2; }
die() { say "$@" && exit 1; }

readonly cluster=${1:-starter}
if (($# > 1)) || [[ ! $cluster =~ ^[a-z][a-z0-9-]*$ ]]; then echo "Usage: $0 [CLUSTER]" >&2 && exit 2; fi
command -v aws >/dev/null || die "the AWS CLI isn't on the PATH"
setup=$(base64 <"$(dirname "$0")/node-setup.sh")
name=nodewake-$cluster-node-$(date -u +%Y%m%d-%H%M%S)

output() {
	local value
	value=$(aws cloudformation describe-stacks --stack-name "nodewake-$cluster" --output text \
		--query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue") || value=
	[[ $value && $value != None ]] || die "the stack nodewake-$cluster has no output $1; deploy the starter cluster first"
	echo "$value"
}

# The instance stops itself only if all went well.
user_data() {
	cat <<END
#!/bin/bash
set -euo pipefail
base64 --decode >/run/node-setup.sh <<<'$setup'
NODEWAKE_FIRST_START=true NODEWAKE_WARM_UP=true bash /run/node-setup.sh
systemctl disable munge.service slurmd.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service
apt-get clean
rm -f /etc/munge/munge.key /etc/ssh/ssh_host_*
: >/etc/machine-id
systemctl poweroff
END
}

subnet=$(output NodeSubnet)
group=$(output NodeSecurityGroup)

# It has no tag of the cluster's, or nodewake would end it as an orphan.
instance=$(aws ec2 run-instances --image-id resolve:ssm:/aws/service/debian/release/13/latest/amd64 \
	--instance-type t3.small --subnet-id "$subnet" --security-group-ids "$group" --client-token "${name: -64}" \
	--metadata-options HttpTokens=required --instance-initiated-shutdown-behavior stop \
	--tag-specifications "ResourceType=instance,Tags=[{Key=Name,Value=$name}]" \
	--user-data "$(user_data)" --query 'Instances[0].InstanceId' --output text)
trap 'aws ec2 terminate-instances --instance-ids "$instance" >/dev/null || die "terminate $instance yourself"' EXIT

say "installing on $instance"
aws ec2 wait instance-running --instance-ids "$instance"
if ! aws ec2 wait instance-stopped --instance-ids "$instance"; then
	aws ec2 get-console-output --instance-id "$instance" --latest --query Output --output text | tail -n 40 >&2 || true
	die "the set-up didn't finish in 10 minutes; its console's last lines are above"
fi

image=$(aws ec2 create-image --instance-id "$instance" --name "$name" --query ImageId --output text)
say "waiting for $image"
# Each wait gives up after 10 minutes, which a first snapshot can outlast.
available() { aws ec2 wait image-available --image-ids "$image"; }
available || available || die "$image didn't become available; deregister it, and try again"
say "put \"node_image\": \"$image\" in cdk.context.json, and run cdk deploy"
echo "$image"
