# One nodewake cluster: the release's CloudFormation template, and each
# partition's policy as a resource. docs/deploy.md describes it.

terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

locals {
  name    = "nodewake-${var.cluster}"
  release = "${path.module}/.."

  # Each key has a hash of its file, so a changed file is a new object.
  template_key = "templates/${filesha256("${local.release}/template.json")}.json"
  files = merge(
    { for key in fileset("${local.release}/files", "**") : key => "${local.release}/files/${key}" },
    { (local.template_key) = "${local.release}/template.json" },
  )
}

# A new bucket is private and encrypted.
resource "aws_s3_bucket" "files" {
  bucket_prefix = "nodewake-"
  tags          = var.tags
}

resource "aws_s3_object" "file" {
  for_each = local.files

  bucket = aws_s3_bucket.files.bucket
  key    = each.key
  source = each.value

  lifecycle {
    # The old release's files stay until the stack has been updated, since a rollback needs them.
    create_before_destroy = true
    # The key says what the file is, wherever the release was unpacked.
    ignore_changes = [source]
  }
}

# This key stays the same, because a warm instance fetches the script at its wake from where it was at its launch.
resource "aws_s3_object" "setup_script" {
  count = var.setup_script == null ? 0 : 1

  bucket      = aws_s3_bucket.files.bucket
  key         = "setup-script"
  source      = var.setup_script
  source_hash = filesha256(var.setup_script)

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudformation_stack" "cluster" {
  name         = local.name
  template_url = "https://${aws_s3_bucket.files.bucket_regional_domain_name}/${local.template_key}"
  capabilities = ["CAPABILITY_IAM"]
  tags         = var.tags
  parameters = merge(
    var.parameters,
    { Cluster = var.cluster, Bucket = aws_s3_bucket.files.bucket },
    { for script in aws_s3_object.setup_script : "SetupScriptKey" => script.key },
  )

  depends_on = [aws_s3_object.file]

  lifecycle {
    precondition {
      condition     = var.setup_script == null || length(setintersection(keys(var.parameters), ["SetupScriptBucket", "SetupScriptKey", "SetupScriptPath"])) == 0
      error_message = "With setup_script, leave SetupScriptBucket, SetupScriptKey and SetupScriptPath out of parameters."
    }
  }
}

# The stack judges the policies as it would a push, and stores nothing. Without
# this, an apply would succeed with a policy that the stack then rejects.
data "aws_lambda_invocation" "admission" {
  count = length(var.policies) > 0 ? 1 : 0

  function_name = "${local.name}-stack-events"
  input         = jsonencode({ CheckPolicies = var.policies })

  depends_on = [aws_cloudformation_stack.cluster]

  lifecycle {
    postcondition {
      condition     = jsondecode(self.result).refusal == ""
      error_message = jsondecode(self.result).refusal
    }
  }
}

# Deleting an item retires its partition, which takes no new jobs and goes after its last.
resource "aws_dynamodb_table_item" "policy" {
  for_each = var.policies

  table_name = "${local.name}-policies"
  hash_key   = "partition"
  item       = jsonencode({ partition = { S = each.key }, policy = { S = each.value } })

  depends_on = [aws_cloudformation_stack.cluster, data.aws_lambda_invocation.admission]
}

# A destroy removes this first, and the function fails that while the cluster may have
# jobs. The stack would refuse too, but only after the policies had been deleted.
resource "aws_lambda_invocation" "destroy_guard" {
  function_name   = "${local.name}-stack-events"
  input           = "{}"
  lifecycle_scope = "CRUD"

  depends_on = [aws_cloudformation_stack.cluster, aws_dynamodb_table_item.policy]
}
