workflow:
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
default:
  image:
    name: $DROVER_IMAGE
    entrypoint: [""]
stages: [plan, apply]

# Needs no cluster and no secret. The merge request links to the plan.
review:
  stage: plan
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
  - drover plan hub --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown > plan.md
  after_script:
  - cat plan.md
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.md]

plan:
  stage: plan
  rules:
  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment:
    name: plan
    action: prepare
  script:
  - drover plan hub --out fleet.plan
  artifacts:
    paths: [fleet.plan]

# Each waits until somebody who may deploy to its environment starts it. With APPROVE=true, it makes held changes too.
.apply:
  stage: apply
  rules:
  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    when: manual
  variables:
    GIT_STRATEGY: none
  script:
  - drover show fleet.plan --cluster "$CLUSTER"
  - drover apply fleet.plan --cluster "$CLUSTER" --yes --approve="${APPROVE:-false}"

test:
  extends: .apply
  needs: [plan]
  environment: test
  resource_group: test
  variables:
    CLUSTER: test

production:
  extends: .apply
  needs: [plan, test]
  environment: production
  resource_group: production
  variables:
    CLUSTER: production
