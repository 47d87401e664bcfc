apiVersion: batch/v1
kind: CronJob
metadata:
  name: sales-report
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: report
            image: registry.example.test/reports:2.4
